from allauth.account import views as account
from django.urls import path

from tenants.access import public

urlpatterns = [
    path("accounts/login/", public(account.login), name="account_login"),
    path("accounts/logout/", public(account.logout), name="account_logout"),
]
