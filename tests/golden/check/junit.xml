<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="unitize" tests="2" failures="1" errors="0" skipped="0">
    <testcase classname="unitize" name="Kustomization/flux/root"><failure type="invalid-name" message="the ConfigMap name `&lt;a&amp;{0}&gt;` is not valid">root/objects.yaml:4:18: error[invalid-name]: the ConfigMap name `&lt;a&amp;{0}&gt;` is not valid
help: use lower-case letters, digits, `-` and `.`, with a letter or digit at each end
unit: root
object: ConfigMap/apps/&lt;a&amp;{0}&gt;
</failure></testcase>
    <testcase classname="unitize" name="Kustomization/flux/one"></testcase>
  </testsuite>
</testsuites>
