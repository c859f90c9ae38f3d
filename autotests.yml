# The tests that nbgrader writes for a line such as `### AUTOTEST odds(0.2)` in a test cell.
# They compare text, beside the student's code. `matches_solution` has a tolerance, and says what differs.
python3:
  setup: "import hashlib"
  hash: 'hashlib.sha256({{snippet}}.encode() + b"{{salt}}").hexdigest()'
  normalize: "str({{snippet}}).encode('unicode_escape').decode().replace(chr(92), '/').replace(chr(34), '`').replace(chr(39), '`')"
  dispatch: >-
    (lambda value: 'real' if isinstance(value, __import__('numbers').Real)
    else 'array' if hasattr(value, 'astype') and __import__('numpy').asarray(value).dtype.kind in 'biuf'
    else 'set' if isinstance(value, (set, frozenset)) else 'default')({{snippet}})
  check: 'assert {{snippet}} == "{{value}}", "{{message}}"'
  templates:
    default:
      - test: "{{snippet}}"
        fail: "{{snippet}} is not the expected value."
    real:
      - test: "format(float({{snippet}}) + 0.0, '.6g')"
        fail: "{{snippet}} is not the expected number, to six digits."
    array:
      - test: "__import__('numpy').shape({{snippet}})"
        fail: "{{snippet}} does not have the expected shape."
      - test: "(__import__('numpy').asarray({{snippet}}, float).round(6) + 0.0).tolist()"
        fail: "{{snippet}} does not have the expected entries, to six decimals."
    set:
      - test: "sorted(map(str, {{snippet}}))"
        fail: "{{snippet}} does not have the expected members."
