from tests.tenants.people import quick_sign_in, team

__all__ = ["quick_sign_in", "team"]
