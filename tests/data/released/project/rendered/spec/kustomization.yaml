# Written by `unitize render --output-dir`. Edit the source, and render again.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- configmap_kube-job_pre-spec-job-shop-cm-post.yaml
- job_kube-job_pre-spec-job-shop-post.yaml
- role_kube-job_pre-spec-job-shop-post.yaml
- rolebinding_kube-job_pre-spec-job-shop-post.yaml
- serviceaccount_kube-job_pre-spec-job-shop-sa-post.yaml
