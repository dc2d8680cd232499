# Written by `unitize render --output-dir`. Edit the source, and render again.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- configmap_kube-job_from-objects-shop-4be9772a-cm.yaml
- job_kube-job_from-objects-shop-4be9772a.yaml
- role_shop_from-objects-shop-4be9772a.yaml
- rolebinding_shop_from-objects-shop-4be9772a.yaml
- serviceaccount_kube-job_from-objects-shop-4be9772a-sa.yaml
