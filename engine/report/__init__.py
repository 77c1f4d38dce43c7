"""Results as charts, tables, figures and files, with their credits."""
