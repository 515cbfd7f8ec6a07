"""From outlets to articles. The only package that imports Scrapy."""
