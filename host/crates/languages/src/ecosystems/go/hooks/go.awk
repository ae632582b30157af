# Prints the events of `go test -json` in the `style` that the command asked for.

function field(name) {
  if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
  return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
}

function unescape(text,    plain, at, code) {
  plain = ""
  while ((at = index(text, "\\")) > 0) {
    code = substr(text, at + 1, substr(text, at + 1, 1) == "u" ? 5 : 1)
    plain = plain substr(text, 1, at - 1) (code in escapes ? escapes[code] : "\\" code)
    text = substr(text, at + 1 + length(code))
  }
  return plain text
}

BEGIN {
  escapes["n"] = "\n"; escapes["t"] = "\t"; escapes["r"] = "\r"; escapes["\""] = "\""
  escapes["\\"] = "\\"; escapes["u003c"] = "<"; escapes["u003e"] = ">"; escapes["u0026"] = "&"
  escapes["u001b"] = "\033"
}

!/^\{"/ && !/^FAIL/ { print | "cat >&2"; next }
!/^\{"/ || style == "json" { print; next }

{
  action = field("Action")
  text = unescape(field("Output"))
  package = field("Package")
  test = field("Test")
  key = package SUBSEP test
  if (style == "verbose" || action == "build-output") {
    printf "%s", text
  } else if (test == "") {
    # A test that never ended was running when the package crashed or timed out.
    if (text ~ /^FAIL/) for (other in held) if (index(other, key) == 1) {
      printf "%s", held[other]
      delete held[other]
    }
    if (text != "PASS\n" && text !~ /^coverage: /) printf "%s", text
  } else if (action == "output") {
    if (text ~ /^ *--- FAIL/) held[key] = text held[key]
    else if (text !~ /^=== /) held[key] = held[key] text
  } else if (action == "fail" || action == "pass" || action == "skip") {
    if (action == "fail") printf "%s", held[key]
    delete held[key]
  }
}
