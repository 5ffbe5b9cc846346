from django.urls import path

from alerts.api import views

urlpatterns = [
    path("alerts", views.AlertsView.as_view()),
    path("alerts/preview", views.PreviewView.as_view()),
    path("alerts/<int:alert_id>", views.AlertView.as_view()),
    path("alerts/<int:alert_id>/mute", views.MuteView.as_view()),
    path("alerts/<int:alert_id>/secret", views.SecretView.as_view()),
    path("alerts/<int:alert_id>/test", views.TrialView.as_view()),
    path("alerts/<int:alert_id>/deliveries", views.DeliveriesView.as_view()),
    path("forwarding", views.ForwardingView.as_view()),
]
