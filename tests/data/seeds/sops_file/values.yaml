#ENC[AES256_GCM,data:TCk0D/m1jJOTPe71LE0=,iv:1atleF0hckkID0tNeyAv94h6qULY/9pPq5wX4OgP+B4=,tag:hOGE9LcauyzrMPJfbmSDbA==,type:comment]
database:
    password: ENC[AES256_GCM,data:72v8vm5Lqg==,iv:/2ync9Dno5EDfiRxG2vs63cHK3JT8mhFFoHrXxy0A1U=,tag:sgeZz2ZxRcqjN95m9yjbeA==,type:str] #ENC[AES256_GCM,data:r8gKg/IMag==,iv:9wg6t566TJOXwpgahZg0x0kTnwV4A/u2tQXQGXJzdK4=,tag:keBn+RzoKBA7bpdQkVyyuQ==,type:comment]
    port: ENC[AES256_GCM,data:NJgtAw==,iv:CF9D27G59E1+gtY6darpNGYNuFBvzJpnpUMYvCW18tQ=,tag:DDlMuL+kZ4yLc/yp2TS41w==,type:int]
    ratio: ENC[AES256_GCM,data:ooIc,iv:5G7H1xztjuwZNWnpMdNw+Xxg13NJvvkWu1JUOe44mSg=,tag:jt2mMDyuBPTjj/YbB8NuKg==,type:float]
    tls: ENC[AES256_GCM,data:1pIZ4Q==,iv:DhXbQrqeMAqF3mbOAtw5b+u0WN+8fKPOBLmCEp03nws=,tag:9XJ7qKyDUHhO39VJUKku0g==,type:bool]
    since: ENC[AES256_GCM,data:0ayPQ6vu8xrSF0QB6IkpDhbtvEI=,iv:7swUtaGfbL05ZZMfO8XPWvGnEh800DrBgW8Gp1OSV6s=,tag:MpAhjsKE0mdKpEjJ5JkRTw==,type:time]
    empty: ""
    none: null
    quoted:
        - ENC[AES256_GCM,data:gXNZ,iv:94wI0htoc2RepZCijkipCLR8fJR496IZeNb5jtuJX90=,tag:J3wuTb82qm/ADUUsOpwr4g==,type:str]
        - ENC[AES256_GCM,data:RQ==,iv:GXz6l87OWQRzVQRY9GHwGayWQgMpq0TPKSfgpXHQTvk=,tag:J8QtPnxeJ8DkrBJf+fcHrA==,type:str]
        - ENC[AES256_GCM,data:K5Q4Tg==,iv:q5cX3F4SBpbMW2cbdeuPn+lJTZaSjaxLaWAo+NmXpRU=,tag:tKi0TezmqbzZXQagM9ZUqg==,type:str]
        - ENC[AES256_GCM,data:IzYzHw==,iv:s3hmGfkh4LvYRvj1kGzHTM+SuwGHFrnpv8AdLpLiBvA=,tag:/NkIR1GySlrj0q8OXyUIMw==,type:str]
    host_unencrypted: db #ENC[AES256_GCM,data:NdGSQ0tNO+Nh,iv:sSN6Zehzhk31VH/9m/onqC8ZC9VwtWFKqR2IF1rqzOo=,tag:aizsRrpud9fSFZtHfb/n6A==,type:comment]
    users:
        - ENC[AES256_GCM,data:ltYGVCXXMxpX3Mw=,iv:DbROZMEzMRWKtdkvkLnljfrahU8dEl6Yc83XNUA8J0c=,tag:2bvsB4PFBUZLwZ7kdX30lw==,type:comment]
        - name: ENC[AES256_GCM,data:dBR5Dg==,iv:FT2rX/2JSVrNmuTmR8MW9bFAbuI56Uwrr7ry8SiFRhI=,tag:Ncom350cEVMdZaPs+hkeJQ==,type:str]
          key: ENC[AES256_GCM,data:xprqycZJwJKt2g==,iv:gn+AoqDAzklNagIeo/fPBPNR2sOgK5HFdfefjG7If8Q=,tag:GF0MBQi9mK7c7Fsu4XP5gw==,type:str]
          #ENC[AES256_GCM,data:1J63YBzal4RP,iv:EYND+QX2B97VQegzEBNr1J1ICdU11u5koxbEnGQMo7E=,tag:SHGizmx5g8cRSV2MSOavIw==,type:comment]
other: {}
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBaQ1lnQmtyUjBpaVhsTm45
            T1dQSWxsUmU2UEVWSmJJVTdFQWp5UnVveWxzCkc0ekRXTmpqRjhkZTJwQ01udjlB
            WnV3ejNteHgxTFVhaDE0UnB1NXlpZ2MKLS0tIE1NRHhON2J2RnprRi9mY1MvN3Bt
            eVA0VmdwL01oaDkvTDFGVncrNWxZS2MKmioxumv+cq+s3WXRLARoxBdQmHdA8Wm7
            1A0eFjV8/JKQjZj1nncyXo6ACq4NxxXE+gA56teo5T243EIUnYuRkA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age13zen2syp4uhud9ulc27yt85g48uzj4a5y0mapprxu5qpuyqdsujsv5vvyp
    lastmodified: "2026-12-26T11:49:25Z"
    mac: ENC[AES256_GCM,data:fO40Q6bc3U2vPA1TrqpFe9dPASAcYwEJfVSaJGlGS3ZF176QPEq/3sVn4nyCuH6pwH5tqV3QaQZ4rj/ye/6You3Z9u7lc77V4Asv3ds7nQMo4uO3pMxde2uTte99JAk4mkJ89sbHqXLTikO5Lu/XCceACiTIwXM9ZuTzD1+WTJ8=,iv:3vXt91CT94i6Oymca3pBLteRKvqs0disjmb5oZfnlvU=,tag:7+vpoVvz0X+Gw4V06nvGLw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
---
second: ENC[AES256_GCM,data:JBNoFg==,iv:RpK4KgPxswLSjL0416oEcgH/0fxHiT/vBA8ZuwGgcCE=,tag:R5FAC0SS+FrrYKk/tcttJg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBaQ1lnQmtyUjBpaVhsTm45
            T1dQSWxsUmU2UEVWSmJJVTdFQWp5UnVveWxzCkc0ekRXTmpqRjhkZTJwQ01udjlB
            WnV3ejNteHgxTFVhaDE0UnB1NXlpZ2MKLS0tIE1NRHhON2J2RnprRi9mY1MvN3Bt
            eVA0VmdwL01oaDkvTDFGVncrNWxZS2MKmioxumv+cq+s3WXRLARoxBdQmHdA8Wm7
            1A0eFjV8/JKQjZj1nncyXo6ACq4NxxXE+gA56teo5T243EIUnYuRkA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age13zen2syp4uhud9ulc27yt85g48uzj4a5y0mapprxu5qpuyqdsujsv5vvyp
    lastmodified: "2026-12-26T11:49:25Z"
    mac: ENC[AES256_GCM,data:fO40Q6bc3U2vPA1TrqpFe9dPASAcYwEJfVSaJGlGS3ZF176QPEq/3sVn4nyCuH6pwH5tqV3QaQZ4rj/ye/6You3Z9u7lc77V4Asv3ds7nQMo4uO3pMxde2uTte99JAk4mkJ89sbHqXLTikO5Lu/XCceACiTIwXM9ZuTzD1+WTJ8=,iv:3vXt91CT94i6Oymca3pBLteRKvqs0disjmb5oZfnlvU=,tag:7+vpoVvz0X+Gw4V06nvGLw==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
