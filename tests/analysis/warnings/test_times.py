import pytest

from tests.support.reviews import rule, warnings

TOKYO = {"cron": "0 12 * * *", "timeZone": "Asia/Tokyo"}


def ticking(schedule, **hours):
    return rule(watch={"schedule": schedule}, filter=hours)


@pytest.mark.parametrize(
    ("checked", "words"),
    [
        (ticking("*/45 * * * *"), "`*/45` in the minute means 0,45, so"),
        (ticking("0 */7 * * *"), "`*/7` in the hour means 0,7,14,21, so"),
        (ticking("0 0 */14 * *"), "`*/14` in the day-of-month means 1,15,29, so"),
        (ticking(TOKYO | {"timeZone": "Etc/GMT+2"}), "Etc/GMT+2 is UTC-02:00"),
        (rule(filter={"during": "Mon etc/gmt-10"}), "Etc/GMT-10 is UTC+10:00"),
        (ticking(TOKYO, during="Mon-Fri"), "keep it in UTC, write `Mon-Fri UTC`; to move it"),
        (rule(filter={"during": "09:00-05:00"}), "write 9:00am-5:00am; for 8h, write 09:00-17:00"),
        (rule(filter={"during": "{{ object.spec.os || '09:00-05:00' }}"}), "lasts 20h"),
        (rule(filter={"during": "{{ object.spec.os }}", "outside": "Mon-Sun"}), "the whole week"),
        (rule(filter={"outside": "Mon-Fri, 8:30-04:30 UTC"}), "`8:30-04:30` lasts 20h"),
        (rule(filter={"during": "Mon-Fri Asia/Tokyo", "outside": "12-13"}), "`12-13` is in UTC"),
    ],
)
def test_a_time_that_means_something_else_than_it_seems_is_warned_of(checked, words):
    [warning] = warnings(checked)
    assert words in warning


@pytest.mark.parametrize(
    "checked",
    [
        ticking("*/15 */6 */2 */3 *"),
        ticking("0,45 * * * *"),
        ticking("0 3 * * *", during="{{ object.spec.os || '09:00-17:00' }}"),
        ticking("@every 45m"),
        *(
            rule(filter={"during": times})
            for times in ("08:00-01:00", "06:00-02:00", "9am-5am", "22:00-06:00", "04:00-03:00")
        ),
        ticking(TOKYO | {"timeZone": "UTC-02:00"}),
        ticking(TOKYO, during="Mon-Fri UTC"),
        ticking(TOKYO | {"timeZone": "Etc/UTC"}, during="Mon-Fri"),
    ],
)
def test_a_time_that_says_what_it_means_is_not(checked):
    assert warnings(checked) == []
