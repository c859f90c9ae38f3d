{% from "problem.html" import table_of %}
{# Moodle's texts are HTML inside XML, so each is escaped twice. #}
{% macro html(tag) %}
<{{ tag }} format="html"><text>{{ caller() | trim | forceescape }}</text></{{ tag }}>
{%- endmacro %}
{% macro answer(text, credit, feedback, tolerance=none) %}
  <answer fraction="{{ credit }}">
    <text>{{ text }}</text>
    {%+ call html("feedback") %}{{ feedback }}{% endcall +%}
    {% if tolerance is not none %}
    <tolerance>{{ tolerance | figure }}</tolerance>
    {% endif %}
  </answer>
{%- endmacro %}
<?xml version="1.0" encoding="UTF-8"?>
<quiz>
{% for first in quiz.versions[0] %}
{% set place = loop.index0 %}
{% for _ in first.parts %}
{% set at = loop.index0 %}
{% set label = "%02d%s %s" | format(place + 1, at | letter, first.title) %}
<question type="category">
  <category><text>$course$/top/{{ quiz.name }}/{{ label | replace("/", "//") }}</text></category>
</question>
{% for problems in quiz.versions %}
{% set problem = problems[place] %}
{% set part = problem.parts[at] %}
<question type="{{ 'multichoice' if part is choice else 'numerical' }}">
  <name><text>{{ label }}, version {{ loop.index }}</text></name>
  {%+ call html("questiontext") %}
<p>{{ problem.story | as_maths }}</p>
{{ table_of(problem, "padding: 0.2em 0.8em; text-align: right") }}
<p><strong>{{ "Choose" if part is choice else "Find" }} {{ part.question }}.</strong>
{%- if part is not choice %} Type one number, with no unit{{ ", to two decimals or more" if part.decimals == 2 }}.{% endif %}</p>
  {% endcall +%}
  {%+ call html("generalfeedback") %}<p>Solution: {{ part.solution() }}.</p><p>See {{ problem.revisit }}.</p>{% endcall +%}
  <defaultgrade>1</defaultgrade>
  <tags><tag><text>version {{ loop.index }}</text></tag></tags>
  {% if part is choice %}
  <single>true</single>
  <shuffleanswers>false</shuffleanswers>
  <answernumbering>none</answernumbering>
  {% for option in part.options %}
{{ answer(option, 100, "Right.") if option == part.right else answer(option, 0, part.hint) }}
  {% endfor %}
  {% else %}
  {% for value, tolerance in part.forms_of(part.right) %}
{{ answer(value | figure, 100, "Right.", tolerance) }}
  {% endfor %}
  {% for slip in part.slips %}
  {% for value, tolerance in part.forms_of(slip.value) %}
{{ answer(value | figure, 0, slip.name | sentence ~ ". " ~ slip.hint, tolerance) }}
  {% endfor %}
  {% endfor %}
{{ answer("*", 0, part.advice, 0) }}
  {% endif %}
</question>
{% endfor %}
{% endfor %}
{% endfor %}
</quiz>
