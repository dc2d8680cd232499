apiVersion: v1
kind: ConfigMap
metadata:
    name: site
    namespace: default
data:
    token: ENC[AES256_GCM,data:OMT3aC40eQ==,iv:Eoh7jGa/D/AFO9930o3Yf0w7uCShs39LE/pxb2isJNs=,tag:uCmPxz0EC2rsIznWHOhdDA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSAzOXo5cFc0NGdnaU40djVQ
            RUxSNGltOHcrSDhubWxxOFJxamxQSnhFN2pRCng0bm5BYVdWVHlPUWNmNnZpSnYr
            V2Q0TEhYVDc4UFh3OVdKTkRXa2UwZEUKLS0tIFBkV1VBVmJuVmdWQXVqNjBsWmJ2
            NmtzZ3g3ZEFmcWZ2b2ZreHRmcDQxaWsK1XWhvGpOoh2dRUUb3/om1hTf/hxNDyE5
            n1UrdsVHkR6oiltmaLouzLY2X37tYm7W1wKzKiv7g76PjQRVKhMA5Q==
            -----END AGE ENCRYPTED FILE-----
          recipient: age13zen2syp4uhud9ulc27yt85g48uzj4a5y0mapprxu5qpuyqdsujsv5vvyp
    encrypted_regex: ^data$
    lastmodified: "2026-12-26T20:00:51Z"
    mac: ENC[AES256_GCM,data:H3Tq73xbrpR7lcmItWBA8Z4CLhOgrnvYd2KLUiskV2xpuziaQsQY1eL+cDswYcZ+WJFIBtNVgh/V+srU9JLghKu0v3tBT213MZKv8tB87GhkVB2qJZPdFPyKe88ltUf75Yy4UEQ87jY5yinJsgr1nGuJ0l7fCR08qqOT81CLdLg=,iv:7TrW1fxIwUnhdTuWSFmk8rEeilrv4wws1MsFej4QcNE=,tag:+0zl77dUq0aaWs6s5GIv1g==,type:str]
    version: 3.13.1
