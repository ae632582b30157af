<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="1" tests="3" time="0.087" timestamp="2026-12-26T12:40:50.548970+00:00"><testcase classname="test_x" name="test_a[&lt;]" time="0.006"><failure message="AssertionError: assert '&lt;' == 1">n = '&lt;'

    @pytest.mark.parametrize("n",["&lt;",1])
&gt;   def test_a(n): assert n==1
                   ^^^^^^^^^^^
E   AssertionError: assert '&lt;' == 1

test_x.py:3: AssertionError</failure></testcase><testcase classname="test_x" name="test_a[1]" time="0.001" /><testcase classname="test_x" name="test_b" time="0.000"><skipped type="pytest.skip" message="later">/shop/test_x.py:4: later</skipped></testcase></testsuite></testsuites>