from django.urls import include, path

handler404 = "runs.api.base.not_found"

urlpatterns = [
    path("", include("dashboard.admin_pages.urls")),
    path("", include("dashboard.alert_pages.urls")),
    path("", include("dashboard.urls")),
    path("", include("alerts.urls")),
    path("", include("runs.api.urls")),
]
