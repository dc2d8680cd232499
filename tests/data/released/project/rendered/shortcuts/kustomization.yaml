# Written by `unitize render --output-dir`. Edit the source, and render again.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- configmap_kube-job_shortcuts-shop-e8c65a36-cm.yaml
- configmap_kube-job_shortcuts-shop-e8c65a36-env.yaml
- job_kube-job_shortcuts-shop-e8c65a36.yaml
- role_shop_shortcuts-shop-e8c65a36.yaml
- rolebinding_shop_shortcuts-shop-e8c65a36.yaml
- serviceaccount_kube-job_shortcuts-shop-e8c65a36-sa.yaml
