from django.urls import include, path

urlpatterns = [
    path("", include("dashboard.admin_pages.urls")),
    path("", include("dashboard.alert_pages.urls")),
    path("", include("dashboard.urls")),
    path("", include("alerts.urls")),
    path("", include("runs.api.urls")),
]
