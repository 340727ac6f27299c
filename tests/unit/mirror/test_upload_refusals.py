import pytest

from shared.core.reasons import Fault
from shared.wordpress.replies import refusal_in


@pytest.mark.parametrize(
    ("code", "message", "fault"),
    [
        ("limited_space", "", Fault.SETUP),
        ("user_quota_exceeded", "", Fault.SETUP),
        ("file_error", "", Fault.SETUP),
        ("sideload_error", "Не могу создать директорию wp-content/uploads/2026/01.", Fault.SETUP),
        ("sideload_error", "Datei konnte nicht nach files/2026/01 verschoben werden.", Fault.SETUP),
        ("sideload_error", "Файл пуст. В php.ini post_max_size меньше, чем нужно.", Fault.SETUP),
        ("sideload_error", "Sorry, you are not allowed to upload this file type.", Fault.FILE),
        ("sideload_error", "You have used your space quota.", Fault.SETUP),
        ("file_too_big", "Files must be less than 1500 KB in size.", Fault.FILE),
    ],
)
def test_a_full_site_is_told_from_a_refused_file_in_any_language(code, message, fault):
    error = refusal_in({"code": f"rest_upload_{code}", "message": message}, 500)
    assert (error.fault, error.maybe_done) == (fault, False)
