# dist.sh sets the variables.
name: heaptap
arch: ${ARCH}
version: ${VERSION}
maintainer: ${MAINTAINER}
section: java
description: |
  Always-on heap monitor for HotSpot JVMs
  heaptap takes exact heap statistics from the JVM's own garbage collections,
  and names a leak's class and the field that holds it.

contents:
  - { expand: true, src: "${STAGE}/bin/heaptap", dst: /usr/bin/heaptap }
  - { expand: true, src: "${STAGE}/lib/heaptap", dst: /usr/lib/heaptap, type: tree }
  - { expand: true, src: "${STAGE}/share/doc/heaptap", dst: /usr/share/doc/heaptap, type: tree }
  - { expand: true, src: "${STAGE}/share/man/man1/*", dst: /usr/share/man/man1/ }
  - { expand: true, src: "${STAGE}/share/bash-completion/completions/heaptap", dst: /usr/share/bash-completion/completions/ }
  - { expand: true, src: "${STAGE}/share/fish/vendor_completions.d/heaptap.fish", dst: /usr/share/fish/vendor_completions.d/ }
  - { expand: true, src: "${STAGE}/share/zsh/site-functions/_heaptap", dst: /usr/share/zsh/vendor-completions/, packager: deb }
  - { expand: true, src: "${STAGE}/share/zsh/site-functions/_heaptap", dst: /usr/share/zsh/site-functions/, packager: rpm }

overrides:
  deb:
    depends: ["libc6 (>= 2.17)"]
  rpm:
    depends: ["glibc >= 2.17"]
