"""The tables exist already: see `runs.migrations.0005_move_models`."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0005_move_models"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="JobHealth",
                    fields=[
                        ("job", models.CharField(primary_key=True, serialize=False)),
                        ("last_at", models.FloatField()),
                        ("since", models.FloatField()),
                    ],
                ),
            ]
        )
    ]
