<?xml version="1.0" encoding="UTF-8"?>
<catalog>
  <product sku="T-100" category="tea &amp; coffee" cents="450"/>
  <product sku="C-200" category="tea &amp; coffee" cents="900"/>
  <product sku="M-300" category="mugs" cents="1200"/>
</catalog>
