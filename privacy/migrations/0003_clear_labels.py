"""Series outlived their last measurement, and the log of alerts quoted scores. Both can hold personal labels."""

from django.db import migrations

DELETE_EMPTY_SERIES = """
    DELETE FROM runs_series series WHERE NOT EXISTS (SELECT FROM runs_rollup WHERE series_id = series.id)
    AND NOT EXISTS (SELECT FROM runs_rebuiltrollup WHERE series_id = series.id)
"""


def unquote_scores(apps, schema_editor):
    deliveries = apps.get_model("alerts", "Delivery").objects.filter(notice__examples__icontains="Scored ")
    for delivery in deliveries.iterator():
        for example in delivery.notice["examples"]:
            if example["text"].startswith("Scored "):
                example["text"] = "Has this score"
        delivery.save(update_fields=["notice"])


class Migration(migrations.Migration):
    dependencies = [
        ("alerts", "0002_move_models"),
        ("privacy", "0002_callers"),
        ("runs", "0007_callers"),
    ]

    operations = [
        migrations.RunSQL(DELETE_EMPTY_SERIES, migrations.RunSQL.noop),
        migrations.RunPython(unquote_scores, migrations.RunPython.noop),
    ]
