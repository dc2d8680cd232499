apiVersion: v1
kind: Secret
metadata:
    name: login
    namespace: flux-system
stringData:
    PASSWORD: ENC[AES256_GCM,data:5CKXmILMNg==,iv:Zzt0XK0NBQN3SGymLCwsydIJvyq1lMVakfnVJrOrICI=,tag:NZEw1lwNjSFzbzA98YPygQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBuZHcxNnpScm9DSTdEQUx1
            VGNNTkYxVTdtRnl5eUtYQm1aUWRMZURXd0J3ClprL2NjM2I5S2h3TC9YUlpVU3gx
            TmJIYzBzRkg0YUJuNlIxZUZEcU5RaTgKLS0tIHU1VE8yaXo0eE1lRDZaUmh4ZWRD
            bnl0dy9DQ1ZUT1NmdlpyeHV5cU1Ja28KgdfmVTBO/pKImEmK9gQpamGntYetbgMI
            jtd64suPfLIlCtEK8LHfshJtFxs5pFZNJq3lvU+dg8G9O0PswiEoaw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age13zen2syp4uhud9ulc27yt85g48uzj4a5y0mapprxu5qpuyqdsujsv5vvyp
    encrypted_regex: ^stringData$
    lastmodified: "2026-12-26T20:00:50Z"
    mac: ENC[AES256_GCM,data:mdatbJSRQqVIZSZJWeJcWm+QsmZkEMOJOFM9qOpT106XagFaGRNSKr5VFCocho+1DXt2I8pPN4PT9Q4oYjw2AJK+IWZEu2X61wyqc+UrnxRqLTxS8hHa/xof8cGu+Nd7DRrA+zVnMI1e1qT0X3OWCQE/4RWkEr5QxcslQR2FPAU=,iv:Z/kgTTDCTVq+hdmeDaj25WRUKbcO9f/X/QnDgxNicJI=,tag:smrw8n+l4Gr3uHlPd4iSVw==,type:str]
    version: 3.13.1
