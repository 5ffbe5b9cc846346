"""A run's tally named its last line by `seq`. Now it holds the line too."""

from django.db import migrations
from msgspec import msgpack

from runs.migrations._codec import decompress_layers

LAST_SAID = 21
LAST_LINE_CHARACTERS = 300


def keep_last_lines(apps, schema_editor):
    Run, Block = apps.get_model("runs", "Run"), apps.get_model("runs", "Block")
    for pk, packed in Run.objects.exclude(packed_tally=None).values_list("pk", "packed_tally").iterator():
        tally = msgpack.decode(packed)
        if len(tally) <= LAST_SAID or not tally[LAST_SAID]:
            continue
        at, seq = tally[LAST_SAID]
        block = Block.objects.filter(run_id=pk, last_seq__gte=seq).order_by("last_seq").first()
        texts = block and decompress_layers([block.packed_facts, block.packed_texts])[1]
        user, agent, _ = msgpack.decode(texts)[seq - block.first_seq] if texts else (None, None, None)
        tally[LAST_SAID] = (at, seq, "agent" if agent else "user", (agent or user or "")[:LAST_LINE_CHARACTERS])
        Run.objects.filter(pk=pk).update(packed_tally=msgpack.encode(tally))


class Migration(migrations.Migration):
    dependencies = [("runs", "0002_blocks")]

    operations = [migrations.RunPython(keep_last_lines)]
