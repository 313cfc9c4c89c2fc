"""JMESPath expressions, and the `{{ }}` templates that hold them."""
