"""The spider that a researcher would write: Scrapy's SitemapSpider, and newspaper3k. OUT URL..."""

import sys

from newspaper import Article
from scrapy.crawler import CrawlerProcess
from scrapy.spiders import SitemapSpider


class Plain(SitemapSpider):
    name = "plain"
    sitemap_urls = sys.argv[2:]

    def parse(self, response):
        article = Article(response.url, language=response.url.split("/")[3], fetch_images=False)
        article.download(input_html=response.text)
        article.parse()
        yield {
            "url": response.url,
            "title": article.title,
            "date": article.publish_date,
            "text": article.text,
        }


settings = {
    "FEEDS": {sys.argv[1]: {"format": "jsonlines"}},
    "LOG_LEVEL": "ERROR",
    "ROBOTSTXT_OBEY": True,
    "CONCURRENT_REQUESTS": 100,
}
process = CrawlerProcess(
    settings
    | {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False, "COOKIES_ENABLED": False}
)
process.crawl(Plain)
process.start()
