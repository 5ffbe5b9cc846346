"""From a row for each event to a row for each block. Only this file knows how an event's row was packed."""

import django.db.models.deletion
from django.db import migrations, models
from msgspec import Raw, json, msgpack

from runs.migrations._codec import compress_layers, decompress_layers

MOST_EVENTS = 100
MOST_CONTENT_BYTES = 128 * 1024
# Compressing them again would gain nothing.
UNCOMPRESSED = "ALTER TABLE runs_block " + ", ".join(
    f"ALTER packed_{layer} SET STORAGE EXTERNAL" for layer in ("facts", "texts", "content")
)
KEYS = "INSERT INTO runs_eventkey (run_id, key, seq) SELECT run_id, key, seq FROM runs_event WHERE key IS NOT NULL"


def content_of(event):
    """Control characters stood for the values that the row held anyway."""
    if event.packed_content is None:
        return None
    [content] = decompress_layers([event.packed_content])
    span, trace = padded(msgpack.decode(event.packed_facts), 4)[2:]
    held = [event.user_text, event.agent_text]
    if span and trace is not None:
        _, start, _, span_id, parent_id = padded(span, 5)
        held += [span_id, parent_id, start]
    for stand_in, value in enumerate(held, 1):
        content = content.replace(bytes([stand_in]), json.encode(value))
    return content


def padded(fields, length):
    return (fields + [None] * length)[:length]


def stretches(rows):
    events, contents, size = [], [], 0
    for event in rows:
        content = content_of(event)
        if events and (
            event.run_id != events[0].run_id
            or (content is None) != (contents[0] is None)
            or len(events) == MOST_EVENTS
            or size >= MOST_CONTENT_BYTES
        ):
            yield events, contents
            events, contents, size = [], [], 0
        events.append(event)
        contents.append(content)
        size += len(content or b"")
    if events:
        yield events, contents


def block_of(events, contents):
    layers = [msgpack.encode([(Raw(bytes(e.packed_facts)), e.key, e.ts, e.at) for e in events])]
    if contents[0] is not None:
        layers += [msgpack.encode([(e.user_text, e.agent_text, e.error_text) for e in events]), b"\n".join(contents)]
    return {
        "run_id": events[0].run_id,
        "first_at": min(event.at for event in events),
        "last_at": max(event.at for event in events),
        "first_seq": events[0].seq,
        "last_seq": events[-1].seq,
        "span_count": sum(event.has_span for event in events),
        "has_remark": any(event.is_remark for event in events),
        "muted": bytes(event.muted for event in events),
        **dict(zip(("packed_facts", "packed_texts", "packed_content"), compress_layers(layers), strict=False)),
    }


def gather_events(apps, schema_editor):
    Event, Block = apps.get_model("runs", "Event"), apps.get_model("runs", "Block")
    rows = Event.objects.order_by("run_id", "seq").values_list(named=True).iterator(chunk_size=MOST_EVENTS)
    for events, contents in stretches(rows):
        Block.objects.create(**block_of(events, contents))


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="recent_keys",
            field=models.BinaryField(null=True),
        ),
        migrations.CreateModel(
            name="Block",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run_id", "last_seq", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("first_at", models.BigIntegerField()),
                ("last_at", models.BigIntegerField()),
                ("first_seq", models.IntegerField()),
                ("last_seq", models.IntegerField()),
                ("span_count", models.SmallIntegerField()),
                ("has_remark", models.BooleanField()),
                ("muted", models.BinaryField()),
                ("packed_facts", models.BinaryField()),
                ("packed_texts", models.BinaryField(null=True)),
                ("packed_content", models.BinaryField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="blocks",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EventKey",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "run_id", "key", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("seq", models.IntegerField()),
                (
                    "run",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="event_keys",
                        to="runs.run",
                    ),
                ),
            ],
        ),
        migrations.RunSQL([UNCOMPRESSED, KEYS]),
        migrations.RunPython(gather_events),
        migrations.DeleteModel(
            name="Event",
        ),
        migrations.AddIndex(
            model_name="block",
            index=models.Index(
                condition=models.Q(("has_remark", True)), fields=["run", "last_at"], name="block_remark"
            ),
        ),
    ]
