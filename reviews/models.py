from django.db import models

from tenants.models import Key, User


class Review(models.Model):
    """The author of one rating or comment.

    What it says is an event in the run's log, which is redacted and expires like any other.
    """

    run = models.ForeignKey("runs.Run", models.DO_NOTHING, db_constraint=False, related_name="reviews")
    event_key = models.BigIntegerField()
    is_rating = models.BooleanField()
    # This is the `Turn.at` of the reviewed turn, which stays the same when late spans change the turn's number. It is
    # null for a review of the whole run.
    turn_at = models.BigIntegerField(null=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    key = models.ForeignKey(Key, models.SET_NULL, null=True, related_name="+")
    created_at = models.FloatField()

    follows_merge = True
