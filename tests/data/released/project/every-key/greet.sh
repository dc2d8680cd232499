#!/bin/sh
echo "${GREETING} from $$"
