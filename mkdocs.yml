site_name: plainfit
nav:
  - index.md
  - tutorial.md
  - models.md
  - decisions.md
  - tables.md
  - deploying.md
  - large-data.md
  - command-line.md
  - from-r.md
  - speed.md
  - limits.md
  - architecture.md
  - api.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            show_bases: false
            merge_init_into_class: true
            inherited_members: true
            filters: ["!^_"]
