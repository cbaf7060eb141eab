<rss version="2.0">
  <channel>
    <title>Weather</title>
    <item><title>Rain &amp; wind</title></item>
    <item>
      <title>Clearing by noon</title>
    </item>
  </channel>
</rss>
