"""Lists the skipped tests in CTest's JUnit file, under their reasons."""

import re
import sys
from collections import defaultdict
from xml.etree import ElementTree

names_by_reason = defaultdict[str, list[str]](list)
for test in ElementTree.parse(sys.argv[1]).iter("testcase"):
    if test.find("skipped") is not None:
        said = test.findtext("system-out", "")
        reason = re.search(r"SKIPPED: (.*)", said)
        names_by_reason[(reason[1] if reason else said).strip()].append(test.attrib["name"])
for text, names in sorted(names_by_reason.items()):
    print(f"  {text}", *names, sep="\n    ")
