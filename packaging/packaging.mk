# Installing, and the Debian package. docs/install.md describes them.

PREFIX ?= /usr/local
# The recipes read this from the environment, so that spaces and quotes in it stay text.
install uninstall: export ROOT = $(DESTDIR)$(PREFIX)

.PHONY: install uninstall deb

install: build/weft build/weft.1
	install -D -s build/weft "$$ROOT/bin/weft"
	install -D -m 644 build/weft.1 "$$ROOT/share/man/man1/weft.1"
	install -D -m 644 packaging/weft.bash "$$ROOT/share/bash-completion/completions/weft"
	install -D -m 644 -t "$$ROOT/share/doc/weft" README.md CHANGELOG.md
	install -D -m 644 -t "$$ROOT/share/doc/weft/docs" $(wildcard docs/*.*)
	install -D -m 644 -t "$$ROOT/share/doc/weft/examples" $(wildcard examples/*.*)

uninstall:
	rm -f "$$ROOT/bin/weft" "$$ROOT/share/man/man1/weft.1" \
	  "$$ROOT/share/bash-completion/completions/weft"
	rm -rf "$$ROOT/share/doc/weft"

build/weft.1: build/weft packaging/weft.h2m
	$(call step,MAN) help2man --no-info --locale=C.UTF-8 --include=packaging/weft.h2m -o $@ $<

deb: build/weft build/weft.1
	rm -rf build/deb
	$(MAKE) --no-print-directory install DESTDIR=build/deb/debian/weft PREFIX=/usr
	packaging/make-deb build/deb $(RUNTIME_LIBS)
