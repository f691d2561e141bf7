import pytest

from remit.apps.categories import http_category

CASES = {
    "read-only": [
        "GET /pets",
        "HEAD /pets/{id}",
        "GET /pets/{delete}",
        "GET /deleted-items",
        "GET /delete-requests||List delete requests",
        "GET /runs/{id}",
        "GET /issues/open||Open issues",
        "GET /import-errors||Import errors",
        "GET /exec/{id}/json|ExecInspect",
        "GET /pulls/{index}/merge||Check if a pull request has been merged",
        "GET /guilds/{id}/prune|preview_prune_guild",
        "GET /SigningKeys.json|ListSigningKey|Create a new signing key",
        "GET /usuarios|datosDelUsuario",
        "GET /updates|updates_list",
        "GET /cache/eviction||Get the eviction policy",
    ],
    "network": [
        "POST /pets",
        "PUT /pets/{id}",
        "PATCH /pets/{id}",
        "TRACE /pets",
        "POST /search||Get matching pets",
        "POST /reset-password",
        "POST /drop-off",
        "GET /logout|get_logout|Get logout",
        "GET /auth/sign-out",
        "GET /dialog.open||Open a dialog with a user",
        "HEAD /Logout.php",
        "GET /orders/{id}/cancel|cancelUsingGET|cancel",
        "GET /orders/cancel/{id}|get_orders_cancel",
        "GET /orders/{id}/x||Cancels an order",
        "GET /pods/{name}/attach|connectGetPodAttach",
    ],
    "destructive": [
        "DELETE /pets|getPets|Only reads",
        "GET /pets/{id}/delete||Get a pet",
        "GET /delete/{id}",
        "GET /deleteUser|get_deleteUser",
        "GET /index.php?action=delete",
        "POST /messages/bulk-delete",
        "POST /chat.delete",
        "POST /v1/things/{id}:purge",
        "POST /tasks/{id}/delete/||Retrieve a list of tasks",
        "POST /x|UserController_removeAll",
        "POST /x||Permanently deletes the account",
        "POST /cache/flush",
        "POST /passwords/clear",
        "POST /device/reset||Reset the device and turn it off",
        "POST /pods/{name}/eviction|createPodEviction|create eviction of a Pod",
        "POST /verification_sessions/{session}/redact",
        "PUT /tables/{name}/truncate",
    ],
}


@pytest.mark.parametrize(("case", "category"), [(case, name) for name in CASES for case in CASES[name]])
def test_a_category_follows_the_method_and_plain_words(case, category):
    route, *words = case.split("|")

    assert http_category(*route.split(" "), *words) == category
