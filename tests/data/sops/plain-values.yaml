# The database.
database:
    # rotate
    password: hunter2
    port: 5432
    ratio: 0.5
    tls: true
    since: 2024-02-03T00:00:00Z
    empty: ""
    none: null
    quoted:
        - "yes"
        - "1"
        - 'a: b'
        - "\U0001F680"
    # readable
    host_unencrypted: db
    users:
        # The first.
        - name: root
          key: |
            one
            # two
          # The end.
other: {}
---
second: |4-
     a
    b
