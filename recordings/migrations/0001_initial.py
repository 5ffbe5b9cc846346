"""The tables exist already: see `runs.migrations.0005_move_models`."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0005_move_models"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="Recording",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("file_name", models.TextField()),
                        ("media_type", models.TextField()),
                        ("size", models.BigIntegerField(null=True)),
                        ("started_at", models.FloatField()),
                        (
                            "run",
                            models.ForeignKey(
                                db_constraint=False,
                                on_delete=django.db.models.deletion.DO_NOTHING,
                                related_name="recordings",
                                to="runs.run",
                            ),
                        ),
                    ],
                ),
            ]
        )
    ]
