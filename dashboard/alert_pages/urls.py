from django.urls import include, path

from dashboard.alert_pages import forwarding, views

rule_pages = [
    path("", views.rule_list, name="alerts"),
    path("new", views.edit, name="alert-new"),
    path("preview", views.preview_fragment, name="alert-preview"),
    path("<int:alert_id>", views.detail, name="alert"),
    path("<int:alert_id>/edit", views.edit, name="alert-edit"),
    path("<int:alert_id>/test", views.send_test, name="alert-test"),
    path("<int:alert_id>/mute", views.mute, name="alert-mute"),
    path("<int:alert_id>/secret", views.replace_secret, name="alert-secret"),
    path("<int:alert_id>/delete", views.delete, name="alert-delete"),
]
urlpatterns = [
    path("dashboard/<slug:tenant>/alerts/", include(rule_pages)),
    path("dashboard/<slug:tenant>/settings/forwarding", forwarding.page, name="forwarding"),
    path("dashboard/<slug:tenant>/settings/forwarding/stop", forwarding.stop, name="forwarding-stop"),
]
