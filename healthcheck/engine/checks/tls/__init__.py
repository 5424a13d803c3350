"""The web server's certificate, versions and ciphers."""
