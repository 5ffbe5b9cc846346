"""These tables keep their rows, and the first migrations of other apps take them over."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("alerts", "0001_initial")]

    operations = [
        migrations.AlterModelTable("ForwardedRun", "forwarding_forwardedrun"),
        migrations.AlterModelTable("Forwarder", "forwarding_forwarder"),
        migrations.SeparateDatabaseAndState(
            state_operations=[migrations.DeleteModel("ForwardedRun"), migrations.DeleteModel("Forwarder")]
        ),
    ]
