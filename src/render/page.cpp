#include <fmt/format.h>

#include "render/document.h"

namespace vkpool {
namespace {

#include <page_library.inc>
#include <page_script.inc>
#include <page_style.inc>

}  // namespace

std::string render_page(std::string_view command, const std::string& subject,
                        const Document& document) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>vkpool {0}: {1}</title>
<style>{2}</style>
<script>document.documentElement.className = "starting"</script>
</head>
<body>
<header><h1><b>vkpool</b> {0} <span>{1}</span></h1></header>
<main>
{3}</main>
<footer>Made by vkpool {4}. MB is 2<sup>20</sup> bytes. Charts are drawn with D3 (copyright Mike Bostock, BSD licence).</footer>
<script>{5}</script>
<script type="module">{6}</script>
</body>
</html>
)",
                     command, escape_html(subject), kStyle, render_html(document), VKPOOL_VERSION,
                     kLibrary, kScript);
}

}  // namespace vkpool
