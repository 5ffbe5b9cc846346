from functools import partial
from typing import Any

from django.core.files.storage import storages
from django.db import models, transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver


class Recording(models.Model):
    """A run's audio. The newest complete recording is played, since a merge can leave a run with two."""

    run = models.ForeignKey("runs.Run", models.DO_NOTHING, db_constraint=False, related_name="recordings")
    # The name is random, so that it reveals nothing about the run.
    file_name = models.TextField()
    media_type = models.TextField()
    # The size is null while the file is being written. The row is stored first, so a crash orphans no file.
    size = models.BigIntegerField(null=True)
    # The time of the first sample, by the clock of the run's events.
    started_at = models.FloatField()

    holds_content = True
    size_field = "size"
    follows_merge = True


@receiver(post_delete, sender=Recording)
def _delete_file(instance: Recording, **_: Any) -> None:
    transaction.on_commit(partial(storages["recordings"].delete, instance.file_name))
