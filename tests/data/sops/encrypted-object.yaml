apiVersion: v1
kind: Example
metadata:
    name: app
spec:
    password: ENC[AES256_GCM,data:J6jVSDH2RQ==,iv:2O1LWkizKZly0UW+M8pgmGtQSrZz8softRRpRIhRUIk=,tag:BGC95Yaav6FSZ1ZkGVrntQ==,type:str]
    digits: ENC[AES256_GCM,data:hmSC,iv:e2Tpx6guAGKko7mzPYR5ljVcYjL5Tn0qtNGGAvGphu4=,tag:ENU+mfGF9NtBQlduoMIFpQ==,type:str]
    port: ENC[AES256_GCM,data:rJSdDw==,iv:XRNo64bNMjCgUYHVUp3DJd8A4/J5V7MeONpAUcxdMCs=,tag:BhkW2+s3K3a3Jz+B0zTsEw==,type:int]
    whole: ENC[AES256_GCM,data:pg==,iv:29UOMaDO7qt7qIsGbdSyMqH8AVIs7U9QyNGJB+5RxOE=,tag:WfLxlcmzSMkDq0/Drfu7oQ==,type:float]
    ratio: ENC[AES256_GCM,data:Qpbp,iv:JrG0hkATA+CR+1zIRgDV0k1+adDcV5Z03M827Os2/og=,tag:ioYpsDxpzb65wEa1W4gMAg==,type:float]
    tls: ENC[AES256_GCM,data:5q/yEQ==,iv:dKWbncdgmqwEUWhSvvZ/LQUNnUd/XHYTC5oQbEYFA2w=,tag:3UlY9nGjTZEnnyGQUR0Phw==,type:bool]
    empty: ""
    none: null
    hosts:
        - ENC[AES256_GCM,data:GkLpC9IV50GSPFo=,iv:L8RNNpL53NfLwTgv1bE1oPWNESwCqed3guSn2qPyAAY=,tag:AmhjBFMLrvjzEnrMZ5Yd9w==,type:comment]
        - ENC[AES256_GCM,data:JQ==,iv:sKd3/3a0bJGFbWidKcaKdlMLmNR+u3+9IoLaeddLCV8=,tag:+XbeyvGNOV2pwqu3eY7HTw==,type:str]
        - name: ENC[AES256_GCM,data:cA==,iv:kgymHJsyMIYbT9h+7/TiY4uaeWosHijHhx3PVpDUajA=,tag:52GNZNdUQTXSSOA6ViStiA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBRK0FHcnFYVVVKNVl0NTVn
            ZmxGSGpWUmFTeTNXMVlyQzRzRDZkeTRNY3pjCmJkbGZlYWp5clhRUHBnS2Z1Qmt4
            U3lHWVFIUmtJczNtVzZRcVZLMzduTjAKLS0tIDh6ZGl0SnBjZmYvRXB3aDRXVFRL
            TkFIZy9VVVJobGVGd1lxeUJKOEcrRVkK1ufWouNZ7l3FA+73rYES+GAQnmcGHPFw
            0JwrqyiEcVviYZFPkPoadiXEKoDeWtKMMFXZYZAposDzaA1miPEd5w==
            -----END AGE ENCRYPTED FILE-----
          recipient: age13zen2syp4uhud9ulc27yt85g48uzj4a5y0mapprxu5qpuyqdsujsv5vvyp
    encrypted_regex: ^spec$
    lastmodified: "2026-12-26T11:49:26Z"
    mac: ENC[AES256_GCM,data:edmoYUcROCNlxxJpXSPbHl4AxzU6zS7EYWVRFdjI6bI2D6rFyKFKRsZPjZcctbynmZEZyWi1siIspurvCTp9IK6gDuI/Plr2/ZMqyGHkvsE49z8jKleJWwhYUtx9P1FF7RpGTiHs32/SL+oJS0j2VZatCl0/m0aDH0queZF2tHA=,iv:mQVP/uw406wA20qT5VSoiiMx0f8Il40w/fOEoyZg8HU=,tag:7M3wvM6BUvK5SiU3C9RkBg==,type:str]
    version: 3.13.1
