from django.contrib.postgres.fields import ArrayField
from django.db import models

from tenants.models import Tenant


class Erasure(models.Model):
    """The time at which some tombstones were made, which is kept so that they can expire."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="erasures")
    at = models.FloatField()
    keys = ArrayField(models.BigIntegerField())


class RedactionJob(models.Model):
    """How far the tenant's policy has been applied to its stored runs. Posts and runs are named by primary key."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, related_name="+")
    last_post = models.BigIntegerField(default=0)
    after_run = models.BigIntegerField(default=0)
    # This is null until the inbox has been drained up to `last_post`.
    last_run = models.BigIntegerField(null=True)
    total_runs = models.IntegerField(default=0)
    scanned_runs = models.IntegerField(default=0)
    changed_runs = models.IntegerField(default=0)
    finished_at = models.FloatField(null=True)
    failed = models.BooleanField(default=False)


class CallerBackfill(models.Model):
    """How far the runs that predate `RunCaller` have been searched for callers. The row goes when all have been."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="+")
    after_run = models.BigIntegerField(default=0)
    last_run = models.BigIntegerField()
