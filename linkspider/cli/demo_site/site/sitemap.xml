<?xml version="1.0" encoding="UTF-8"?>
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><loc>{{site}}/</loc></url>
  <url><loc>{{site}}/harvest.html</loc></url>
</urlset>
