from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0006_block_format_and_rebuilds"),
        ("tenants", "0003_move_models"),
    ]

    operations = [
        migrations.DeleteModel(
            name="Leftover",
        ),
    ]
