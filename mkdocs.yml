# The manual, which scripts/site builds. The hooks add the pages that are made from other files.
site_name: Sumac
site_dir: build/site
use_directory_urls: false
strict: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
hooks: [scripts/site_pages/hooks.py]
watch: [README.md, include, bindings, examples]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, toc.integrate]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: red}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: red}
extra_css: [site.css]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [bindings/python]
          options:
            allow_inspection: false
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_source: false
            show_root_toc_entry: false
            docstring_section_style: list

not_in_nav: source/
nav:
  - Overview: index.md
  - tutorial.md
  - Manual:
      - chains.md
      - language.md
      - solvers.md
      - operators.md
      - executors.md
      - ranks.md
      - communication.md
      - tuning.md
      - performance.md
  - Interfaces:
      - python.md
      - c-and-fortran.md
      - pyfr.md
      - command-line.md
      - kernel-source.md
  - Reference:
      - reference/cpp.md
      - reference/c.md
      - reference/fortran.md
      - reference/python.md
      - glossary.md
      - CHANGELOG.md
  - Development:
      - CONTRIBUTING.md
      - architecture.md
      - testing.md
