from django.db import models
from msgspec import convert

from runs.pricing.rates import Rates
from tenants.models import Tenant


class Price(models.Model):
    """A tenant's own price, which wins over the published one."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, db_index=False, related_name="prices")
    # Both in lower case. `*` in the model stands for any text, and an empty provider for any provider.
    model = models.TextField()
    provider = models.TextField()
    given_rates = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "model", "provider"], name="one_price_per_model")]

    @property
    def rates(self) -> Rates:
        return convert(self.given_rates, Rates)


class Repricing(models.Model):
    """How far today's prices have been applied to a tenant's stored runs. It works from the newest back."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="repricing")
    # Runs that began before this keep their cost.
    since = models.FloatField()
    asked_at = models.FloatField()
    finished_at = models.FloatField(null=True)
    last_run_id = models.BigIntegerField(null=True)
    runs_checked = models.IntegerField(default=0)
    runs_changed = models.IntegerField(default=0)
