from django.db import models


class JobHealth(models.Model):
    """When a periodic job last succeeded, and since when it has run without a break."""

    job = models.CharField(primary_key=True)
    last_at = models.FloatField()
    since = models.FloatField()
