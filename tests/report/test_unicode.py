"""International names in rendered pages."""

import pytest

from healthcheck.report.render.html import with_unicode

NAME = "xn--rksmrgs-5wao1o.test"


def test_a_name_in_text_gets_its_own_letters():
    assert with_unicode(f"<p>For _dmarc.{NAME}: ask {NAME}.</p>") == (
        f"<p>For _dmarc.{NAME} (_dmarc.räksmörgås.test): ask {NAME} (räksmörgås.test).</p>"
    )


@pytest.mark.parametrize(
    "markup",
    [
        f'<a href="/x" title="see {NAME}">',
        f"<pre>dig\n {NAME} SOA</pre>",
        f"<textarea>{NAME}</textarea>",
        f"<p>https://{NAME}/ include:{NAME} ann@{NAME} ns.{NAME}/192.0.2.1</p>",
        "<p>xn--.test xn--a.test xn--script-.test</p>",
    ],
)
def test_what_is_copied_or_malformed_stays_as_it_is(markup):
    assert with_unicode(markup) == markup
