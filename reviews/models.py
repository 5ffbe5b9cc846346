from django.db import models

from tenants.models import Key, User


class Review(models.Model):
    """Who made one rating or one comment. What it says is an event in the run's log, and fares as any other does."""

    run = models.ForeignKey("runs.Run", models.DO_NOTHING, db_constraint=False, related_name="reviews")
    event_key = models.BigIntegerField()
    is_rating = models.BooleanField()
    # The `Turn.at` of its turn, which stays when late spans change the turn's number. Null for the whole run.
    turn_at = models.BigIntegerField(null=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+")
    created_at = models.FloatField()

    follows_merge = True
