"""Markup that would run or fetch if a page let it. Its addresses are on a loopback host that a test names."""

from base64 import b64encode

RUN = "window.top.ran=1"


def markups(host):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" onload="{RUN}"><image href="{host}/svg"/></svg>'
    return [
        f"<script>{RUN}</script>",
        f'<script src="{host}/script"></script>',
        f'<img src="{host}/img" onerror="{RUN}">',
        f'<img srcset="{host}/srcset"><video poster="{host}/poster"></video>',
        f'<img src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">',
        svg,
        f'<iframe src="{host}/frame"></iframe><object data="{host}/object"></object>',
        f'<link rel="stylesheet" href="{host}/sheet">',
        f'<style>@import "{host}/import"; body {{ display: none }}</style>',
        f'<meta http-equiv="refresh" content="0; url={host}/refresh"><base href="{host}/">',
        f'<p style="background: url({host}/style); position: fixed; inset: 0">covered</p>',
        f'<a href="javascript:{RUN}">link</a> <a href="data:text/html,x">link</a> [link](javascript:{RUN})',
        f'<form action="{host}/form"><input class="score" id="why" autofocus onfocus="{RUN}"></form>',
        f'<math><mtext><table><mglyph><style><img src=x onerror="{RUN}">',
        f"![picture]({host}/markdown) ![picture](../../api/status)",
        rf"$\text{{<img src=x onerror={RUN}>}} \href{{javascript:{RUN}}}{{x}}$",
        rf"$\style{{background:url({host}/tex)}}{{y}}$",
        f'<a title="$x$ " onclick={RUN}">$\\text{{" onclick="{RUN}}}$</a>',
        f'</div></section></main></pre></textarea>"><details open ontoggle="{RUN}"><!--',
    ]
