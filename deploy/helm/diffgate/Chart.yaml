apiVersion: v2
name: diffgate
description: An HTTP service that says exactly what changed between two tables
version: 0.2.0
appVersion: 0.1.0
