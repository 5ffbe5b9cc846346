from tests.alerts.conftest import names, receiver
from tests.tenants.people import quick_sign_in, team

__all__ = ["names", "quick_sign_in", "receiver", "team"]
