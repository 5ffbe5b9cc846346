from django.urls import include, path

handler404 = "api.base.not_found"

# Routes are tried in order, so the busiest come first.
urlpatterns = [
    path("", include("api.urls")),
    path("", include("dashboard.urls")),
    path("", include("dashboard.admin_pages.urls")),
    path("", include("dashboard.alert_pages.urls")),
]
