"""These tables keep their rows, and the first migrations of other apps take them over."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("runs", "0004_room_for_run_updates")]

    operations = [
        migrations.AlterModelTable("Pulse", "common_jobhealth"),
        migrations.AlterModelTable("Recording", "recordings_recording"),
        migrations.AlterModelTable("Review", "reviews_review"),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.DeleteModel("Pulse"),
                migrations.DeleteModel("Recording"),
                migrations.DeleteModel("Review"),
            ]
        ),
    ]
